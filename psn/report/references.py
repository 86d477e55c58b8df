"""The papers that the Methods text cites, by the form in which it cites them."""

# fmt: off
REFERENCES = {
    "Aalen and Johansen, 1978": "Aalen OO, Johansen S. An empirical transition matrix for non-homogeneous Markov "
    "chains based on censored observations. Scand J Stat 1978;5:141–150.",
    "Anders and Huber, 2010": "Anders S, Huber W. Differential expression analysis for sequence count data. Genome "
    "Biol 2010;11:R106.",
    "Breiman, 2001": "Breiman L. Random forests. Mach Learn 2001;45:5–32.",
    "Cortes and Vapnik, 1995": "Cortes C, Vapnik V. Support-vector networks. Mach Learn 1995;20:273–297.",
    "Cox, 1972": "Cox DR. Regression models and life-tables. J R Stat Soc Series B 1972;34:187–220.",
    "Efron and Tibshirani, 1993": "Efron B, Tibshirani RJ. An Introduction to the Bootstrap. Chapman & Hall; 1993.",
    "Geurts et al., 2006": "Geurts P, Ernst D, Wehenkel L. Extremely randomized trees. Mach Learn 2006;63:3–42.",
    "Gower, 1971": "Gower JC. A general coefficient of similarity and some of its properties. Biometrics "
    "1971;27:857–871.",
    "Graf et al., 1999": "Graf E, Schmoor C, Sauerbrei W, Schumacher M. Assessment and comparison of prognostic "
    "classification schemes for survival data. Stat Med 1999;18:2529–2545.",
    "Gray, 1988": "Gray RJ. A class of K-sample tests for comparing the cumulative incidence of a competing risk. "
    "Ann Stat 1988;16:1141–1154.",
    "Grimes et al., 2018": "Grimes T, Walker AR, Datta S, Datta S. Predicting survival times for neuroblastoma "
    "patients using RNA-seq expression profiles. Biol Direct 2018;13:11.",
    "Grover and Leskovec, 2016": "Grover A, Leskovec J. node2vec: scalable feature learning for networks. Proc 22nd "
    "ACM SIGKDD 2016:855–864.",
    "Harrell et al., 1982": "Harrell FE, Califf RM, Pryor DB, Lee KL, Rosati RA. Evaluating the yield of medical "
    "tests. JAMA 1982;247:2543–2546.",
    "Ho et al., 2004": "Ho SY, Chen JH, Huang MH. Inheritable genetic algorithm for biobjective 0/1 combinatorial "
    "optimization problems and its applications. IEEE Trans Syst Man Cybern B 2004;34:609–620.",
    "Hoerl and Kennard, 1970": "Hoerl AE, Kennard RW. Ridge regression: biased estimation for nonorthogonal problems. "
    "Technometrics 1970;12:55–67.",
    "Johnson et al., 2007": "Johnson WE, Li C, Rabinovic A. Adjusting batch effects in microarray expression data "
    "using empirical Bayes methods. Biostatistics 2007;8:118–127.",
    "Kaplan and Meier, 1958": "Kaplan EL, Meier P. Nonparametric estimation from incomplete observations. J Am Stat "
    "Assoc 1958;53:457–481.",
    "Peixoto, 2017": "Peixoto TP. Nonparametric Bayesian inference of the microcanonical stochastic block model. "
    "Phys Rev E 2017;95:012317.",
    "Picart-Armada et al., 2018": "Picart-Armada S, Thompson WK, Buil A, Perera-Lluna A. diffuStats: an R package to "
    "compute diffusion-based scores on biological networks. Bioinformatics 2018;34:533–534.",
    "Rasmussen and Williams, 2006": "Rasmussen CE, Williams CKI. Gaussian Processes for Machine Learning. MIT Press; "
    "2006.",
    "Schölkopf et al., 2000": "Schölkopf B, Smola AJ, Williamson RC, Bartlett PL. New support vector algorithms. "
    "Neural Comput 2000;12:1207–1245.",
    "Tibshirani, 1996": "Tibshirani R. Regression shrinkage and selection via the lasso. J R Stat Soc Series B "
    "1996;58:267–288.",
    "Traag et al., 2019": "Traag VA, Waltman L, van Eck NJ. From Louvain to Leiden: guaranteeing well-connected "
    "communities. Sci Rep 2019;9:5233.",
    "Tranchevent et al., 2018": "Tranchevent LC, Nazarov PV, Kaoma T, et al. Predicting clinical outcome of "
    "neuroblastoma patients using an integrative network-based approach. Biol Direct 2018;13:12.",
    "Uno et al., 2011": "Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ. On the C-statistics for evaluating overall "
    "adequacy of risk prediction procedures with censored survival data. Stat Med 2011;30:1105–1117.",
    "Vickers and Elkin, 2006": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making 2006;26:565–574.",
    "Wang et al., 2014": "Wang B, Mezlini AM, Demir F, et al. Similarity network fusion for aggregating data types on "
    "a genomic scale. Nat Methods 2014;11:333–337.",
    "Wolbers et al., 2014": "Wolbers M, Blanche P, Koller MT, Witteman JCM, Gerds TA. Concordance for prognostic "
    "models with competing risks. Biostatistics 2014;15:526–539.",
    "Wolpert, 1992": "Wolpert DH. Stacked generalization. Neural Netw 1992;5:241–259.",
    "Zhang and Horvath, 2005": "Zhang B, Horvath S. A general framework for weighted gene co-expression network "
    "analysis. Stat Appl Genet Mol Biol 2005;4:Article 17.",
    "Zou and Hastie, 2005": "Zou H, Hastie T. Regularization and variable selection via the elastic net. J R Stat Soc "
    "Series B 2005;67:301–320.",
}
# fmt: on


def cited_in(text: str) -> list[str]:
    return [reference for citation, reference in REFERENCES.items() if citation in text]
