# The R side of bench_survival.py. Arguments: a folder that it wrote, and "cox" or the values of alpha.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
read <- function(name) {
  shape <- scan(file.path(folder, paste0(name, ".shape")), quiet = TRUE)
  matrix(readBin(file.path(folder, name), "double", prod(shape)), shape[1], byrow = TRUE)
}
cpu <- function() sum(proc.time()[1:2])
X <- read("X")

if (arguments[2] == "cox") {
  suppressMessages(library(survival))
  y <- read("y")
  y <- Surv(y[, 1], y[, 2])
  start <- cpu()
  z <- apply(X, 2, function(x) {
    fit <- coxph(y ~ x)
    fit$coefficients / sqrt(fit$var)
  })
  cat(cpu() - start, z)
} else {
  suppressMessages(library(glmnet))
  alphas <- as.numeric(arguments[-1])
  responses <- read("responses")
  folds <- read("folds")
  factors <- c(rep(0, 3), rep(1, ncol(X) - 3))
  start <- cpu()
  found <- sapply(seq_len(nrow(responses)), function(i) {
    rows <- !is.na(responses[i, ])
    fits <- lapply(alphas, function(alpha) {
      cv.glmnet(X[rows, ], responses[i, rows], alpha = alpha, foldid = folds[i, rows], penalty.factor = factors)
    })
    best <- which.min(sapply(fits, function(fit) min(fit$cvm)))
    c(alphas[best], fits[[best]]$lambda.min, as.vector(coef(fits[[best]], s = "lambda.min")))
  })
  cat(cpu() - start, found)
}
