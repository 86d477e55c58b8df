"""Which classes of variant are a call: the MAF's, the Sequence Ontology's (VEP, SnpEff) and ANNOVAR's."""

import re

import numpy as np

from psn.readers.cells import fold


def _folded(names: str) -> set[str]:
    return {fold(name) for name in names.split()}


_ALTERING = _folded("""
    Missense_Mutation Nonsense_Mutation Nonstop_Mutation Frame_Shift_Del Frame_Shift_Ins In_Frame_Del In_Frame_Ins
    Splice_Site Translation_Start_Site De_novo_Start_InFrame De_novo_Start_OutOfFrame Start_Codon_SNP Start_Codon_Del
    Start_Codon_Ins Stop_Codon_Del Stop_Codon_Ins Splice_Site_SNP Splice_Site_Del Splice_Site_Ins
    Missense Nonsense Frameshift

    missense_variant conservative_missense_variant rare_amino_acid_variant coding_sequence_variant
    protein_altering_variant stop_gained stop_lost start_lost initiator_codon_variant frameshift_variant
    inframe_insertion inframe_deletion conservative_inframe_insertion conservative_inframe_deletion
    disruptive_inframe_insertion disruptive_inframe_deletion splice_acceptor_variant splice_donor_variant
    transcript_ablation exon_loss_variant

    nonsynonymous_SNV stopgain stoploss startloss splicing frameshift_insertion frameshift_deletion
    frameshift_substitution nonframeshift_insertion nonframeshift_deletion nonframeshift_substitution
""")
_UPSTREAM = _folded("5'Flank upstream_gene_variant upstream")
_HARMLESS = _UPSTREAM | _folded("""
    Silent Intron IGR 3'UTR 5'UTR 3'Flank RNA lincRNA Splice_Region

    synonymous_variant stop_retained_variant start_retained_variant incomplete_terminal_codon_variant
    NMD_transcript_variant splice_region_variant splice_donor_region_variant splice_donor_5th_base_variant
    splice_polypyrimidine_tract_variant intron_variant intragenic_variant transcript_amplification 3_prime_UTR_variant
    5_prime_UTR_variant 5_prime_UTR_premature_start_codon_gain_variant downstream_gene_variant intergenic_variant
    intergenic_region regulatory_region_variant TF_binding_site_variant mature_miRNA_variant exon_variant
    non_coding_exon_variant non_coding_transcript_exon_variant non_coding_transcript_variant nc_transcript_variant

    synonymous_SNV synonymous intronic intergenic UTR3 UTR5 downstream ncRNA_exonic ncRNA_intronic
""")
# Classes of the MAF that do not say what a variant does.
_UNDETERMINED = _folded("Targeted_Region Unknown NA") | {""}


def _terms(written: str) -> set[str]:
    return {fold(term) for term in re.split("[,;&+|]", written)}


def call_of(written: str) -> float:
    """1 if any of a class's terms alters the protein, 0 if none does, and NaN if that cannot be told."""
    terms = _terms(written)
    return 1.0 if terms & _ALTERING else 0.0 if terms <= _HARMLESS else np.nan


def is_upstream(written: str) -> bool:
    return bool(_terms(written) & _UPSTREAM)


def is_foreign(written: str) -> bool:
    """Whether a class is of a vocabulary that is not listed here."""
    return bool(np.isnan(call_of(written))) and fold(written) not in _UNDETERMINED
