import numpy as np
import pytest
from scipy import stats

from psn import InputError
from psn.explain.enrichment import ease, enrichment
from psn.readers.genes import genes_of, read_gene_list, read_gmt


def test_ease_matches_david(reference):
    rows = reference("david_ease")
    error = np.abs(ease(*rows[["count", "list_total", "pop_hits", "pop_total"]].to_numpy().T) / rows["ease_p"] - 1)
    assert (error < 1e-9).sum() == 82
    assert error.max() < 0.01


def test_only_annotated_candidates_are_the_background():
    sets = {"hit": list("ABCDEZ"), "miss": list("FGHIJKLMNOPQRST"), "none": list("FG"), "unmeasured": list("XY")}
    table = enrichment(list("ABCDUH"), list("ABCDEFGHIJKLMNOPQRSTUV"), sets)
    assert table.iloc[0, :6].tolist() == ["hit", 4, 5, 5, 20, pytest.approx(3.2)]
    fisher = stats.fisher_exact([[4, 1], [1, 14]], alternative="greater").pvalue
    assert table.loc[0, ["p_fisher", "q_fisher", "q_ease"]].tolist() == pytest.approx(
        [fisher, 3 * fisher, 3 * table["p_ease"][0]]
    )
    assert table["p_ease"][0] == pytest.approx(stats.hypergeom.sf(2, 20, 5, 4))
    assert (list(table["gene_set"]), table["p_ease"][1], table["genes"][0]) == (["hit", "miss"], 1, "A;B;C;D")


def test_real_gmt_files(shared):
    hallmarks = read_gmt(shared / "formats/gmt/h.all.v7.0.symbols.gmt")
    assert (len(hallmarks), len(hallmarks["HALLMARK_TNFA_SIGNALING_VIA_NFKB"])) == (50, 200)
    assert len(read_gmt(shared / "formats/gmt/c2.cp.reactome.v6.2.symbols.gmt")) == 674


def test_gene_files_and_patterns(tmp_path):
    (tmp_path / "genes.txt").write_text("# mine\nMycn \n\nC14orf166\tnote\n")
    assert read_gene_list(tmp_path / "genes.txt") == ["C14ORF166", "MYCN"]
    with pytest.raises(InputError, match="line 1"):
        read_gmt(tmp_path / "genes.txt")
    assert genes_of(["CAMTA2.aAug10", "chr1:5-9"], r"^(\w+)\.") == ["CAMTA2", ""]
