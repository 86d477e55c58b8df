// Saving a figure or its data, and printing what is folded away.
(() => {
  const bytes = (base64) => new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]);

  async function save(figure, format) {
    const image = figure.querySelector("img");
    const content =
      format === "svg"
        ? bytes(image.src.split(",")[1])
        : await new Response(bytes(figure.dataset.csv).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
    const words = image.alt.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
    const link = document.createElement("a");
    link.download = `${["figure", figure.dataset.number, ...words].join("-").slice(0, 60)}.${format}`;
    link.href = URL.createObjectURL(content);
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("figure .save button");
    if (button) save(button.closest("figure"), button.value);
  });

  let unfolded = [];
  addEventListener("beforeprint", () => {
    unfolded = [...unfolded, ...document.querySelectorAll("details:not([open])")];
    for (const details of unfolded) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of unfolded.splice(0)) details.open = false;
  });
})();
