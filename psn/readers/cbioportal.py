"""A cBioPortal study folder: its meta files, its patients and samples, its case lists and its gene panels."""

import re
from functools import cached_property
from pathlib import Path

import pandas as pd

from psn.errors import InputError
from psn.readers.cells import MISSING
from psn.readers.delimited import read_delimited, text_lines
from psn.readers.grid import Grid
from psn.readers.panels import WHOLE_EXOME, Panels
from psn.readers.samples import Sample, described
from psn.readers.settings import Source, is_path

_NO_PANEL = re.compile(r"(?i)(WXS|WES|WGS)(/(WXS|WES|WGS))?")
_NO_LAYER_NAME = re.compile(r"clinical|timeline|gene_panel|gene_matrix|_sv\b|fusion|gistic_genes|mutsig|\.seg|resource")
_NO_LAYER_TYPE = re.compile(
    r"CLINICAL|CANCER_TYPE|GENE_PANEL|STRUCTURAL_VARIANT|FUSION|GISTIC_GENES|MUTSIG|GENESET|UNCALLED|\bSEG\b|P-VALUE"
)
_Z_SCORES = re.compile(r"(_median)?(_all_samples?)?_?z[-_]?scores?.*")


def _fields(path: Path) -> dict[str, str]:
    """The `key: value` lines of a meta file, a case list or a gene panel."""
    with text_lines(path, errors="replace") as lines:
        return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


class Study:
    """The files of one folder. Meta files say what each is; where they are absent, the usual names do."""

    def __init__(self, folder: Path, encoding: str = "utf-8-sig") -> None:
        self.folder, self.encoding = folder, encoding
        metas = (_fields(path) for path in sorted(folder.glob("meta_*.txt")))
        self.meta = {meta["data_filename"]: meta for meta in metas if "data_filename" in meta}

    def meta_of(self, path: Path) -> dict[str, str]:
        return self.meta.get(path.name) or self.meta.get(path.stem, {})  # the file may have been compressed since

    def holds(self, path: Path) -> bool:
        return path.name.startswith("data_") or bool(self.meta_of(path))

    def _file(self, datatype: str, *patterns: str) -> Path | None:
        stated = [self.folder / name for name, meta in self.meta.items() if meta.get("datatype") == datatype]
        usual = [path for pattern in patterns for path in sorted(self.folder.glob(pattern))]
        return next(filter(Path.is_file, [*stated, *usual]), None)

    def clinical_file(self, kind: str) -> Path | None:
        return self._file(f"{kind.upper()}_ATTRIBUTES", f"data_clinical_{kind}*")

    def _table(self, path: Path, needed: list[str], errors: str) -> pd.DataFrame:
        with text_lines(path, self.encoding, errors) as lines:
            grid = read_delimited(lines, str(path), "auto", as_text=True)
        if lacking := [name for name in needed if name not in grid.header]:
            raise InputError(f"{path} needs the column {lacking[0]}.")
        return pd.DataFrame(grid.text, columns=grid.header, dtype=object)

    @cached_property
    def samples(self) -> dict[str, Sample]:
        if not (path := self.clinical_file("sample")):
            return {}
        # IDs are plain ASCII, so a layer need not know how the free text beside them is encoded.
        table = self._table(path, ["PATIENT_ID", "SAMPLE_ID"], "replace")
        rows = table.reindex(columns=["PATIENT_ID", "SAMPLE_ID", "SAMPLE_TYPE"], fill_value="").itertuples(index=False)
        return {name: described(patient, name, kind) for patient, name, kind in rows}

    def clinical(self) -> tuple[Grid, list[Sample | None]]:
        """A row for each sample, with its patient's attributes, and the sample of each row."""
        needed = {"patient": ["PATIENT_ID"], "sample": ["PATIENT_ID", "SAMPLE_ID"]}
        table, *more = (
            self._table(path, ids, "strict") for kind, ids in needed.items() if (path := self.clinical_file(kind))
        )
        table = table.merge(more[0], "outer", "PATIENT_ID", suffixes=("", "_SAMPLE")) if more else table
        names = table.pop("SAMPLE_ID") if "SAMPLE_ID" in table else [""] * len(table)
        grid = Grid.of_frame(table.set_index("PATIENT_ID"), as_text=True, patients="rows")
        return grid, [self.samples.get(name) for name in names]

    def case_list(self, suffix: str) -> list[str]:
        """The samples of the list whose ID ends in `suffix`, such as `sequenced`."""
        for path in sorted(self.folder.glob("case_lists/*.txt")):
            fields = _fields(path)
            if fields.get("stable_id", path.stem).endswith(f"_{suffix}"):
                return fields.get("case_list_ids", "").split()
        return []

    def panels(self, path: Path, profile: str) -> Panels:
        """For a data file. `profile` is its column in the panel matrix if no meta file names it."""
        meta, of_sample = self.meta_of(path), {}
        if "gene_panel" in meta:
            of_sample = dict.fromkeys(self.samples, meta["gene_panel"])
        if matrix := self._file("GENE_PANEL_MATRIX", "data_gene_panel_matrix*", "data_gene_matrix*"):
            table = self._table(matrix, [], "replace")
            if column := next((name for name in (meta.get("stable_id"), profile) if name in table), None):
                of_sample |= {
                    sample: WHOLE_EXOME if panel in MISSING or _NO_PANEL.fullmatch(panel) else panel
                    for sample, panel in zip(table.iloc[:, 0], table[column], strict=True)
                }
        files = sorted([*self.folder.glob("data_gene_panel_*"), *self.folder.glob("gene_panels/*.txt")])
        lists = [fields for fields in map(_fields, files) if {"stable_id", "gene_list"} <= set(fields)]
        return Panels(of_sample, {fields["stable_id"]: fields["gene_list"].split() for fields in lists})

    def assays(self) -> list[list[Path]]:
        """The files that could be layers, by assay. Each assay's best form comes first."""
        found: dict[str, list[tuple[int, Path]]] = {}
        for path in sorted(self.folder.iterdir()):
            if path.is_file() and self.holds(path) and (assay := self._assay(path)):
                found.setdefault(assay[0], []).append((assay[1], path))
        return [[path for _, path in sorted(forms)] for forms in found.values()]

    def _assay(self, path: Path) -> tuple[str, int] | None:
        """The assay, and how far the file is derived from what was measured."""
        meta, name = self.meta_of(path), path.name.lower()
        kind, datatype = meta.get("genetic_alteration_type", ""), meta.get("datatype", "")
        if _NO_LAYER_TYPE.search(f"{kind} {datatype}") if kind else _NO_LAYER_NAME.search(name):
            return None
        stem = name.partition(".")[0].removeprefix("data_")
        plain = _Z_SCORES.sub("", stem)
        if re.search("normals?$|uncalled|pd_annotations", plain):
            return None
        derived = 2 if plain != stem or datatype == "Z-SCORE" else int(datatype == "DISCRETE")
        words = f"{plain} {meta.get('stable_id', '')}".lower()
        if kind == "MUTATION_EXTENDED" or (not kind and plain.startswith("mutations")):
            return "mutations", 0
        if kind == "COPY_NUMBER_ALTERATION" or (not kind and "cna" in plain and "armlevel" not in plain):
            is_calls = datatype.startswith("DISCRETE") if datatype else not re.search("log2|linear", plain)
            return "copy number", 0 if is_calls else 1 if "log2" in words else 2
        if re.search("mirna|microrna", words):
            return "miRNA", derived
        if kind == "MRNA_EXPRESSION" or (not kind and re.search("rna|expression", plain)):
            platform = re.search("seq|u133|affy", words)
            return f"mRNA {platform[0].replace('affy', 'u133') if platform else ''}", derived
        return plain, derived


def study_of(source: Source, encoding: str = "utf-8-sig") -> Study | None:
    """The study whose folder or file a path is, if any."""
    if not is_path(source):
        return None
    path = Path(source)
    study = Study(path if path.is_dir() else path.parent, encoding)
    has_patients = study.clinical_file("patient") or study.clinical_file("sample")
    return study if has_patients and (path.is_dir() or study.holds(path)) else None
