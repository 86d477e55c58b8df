# Writes competing.json: simulated cohorts, and what cmprsk and survival make of them. Run it in this folder.
library(cmprsk)
library(survival)

cohort <- function(seed, n, rates, groups, step) {
  set.seed(seed)
  x <- rnorm(n)
  group <- sample(groups, n, replace = TRUE)
  times <- cbind(runif(n, 0.2, 3) * (1 + group / 3), rexp(n, rates[1] * exp(x + group / 4)), rexp(n, rates[2] * exp(x / 2)))
  time <- ceiling(apply(times, 1, min) / step) * step
  cause <- apply(times, 1, which.min) - 1
  x <- round(x, 1)
  fit <- survfit(Surv(time, factor(cause, 0:2)) ~ 1, conf.type = "log-log")
  test <- cuminc(time, cause, group)$Tests["1", ]
  at <- sort(unique(time))
  last <- ifelse(cause == 2, 1e6, time)
  list(
    time = time, cause = cause, group = group, x = x,
    incidence = fit$pstate[, 2], competing = fit$pstate[, 3], error = fit$std.err[, 2],
    lower = fit$lower[, 2], upper = fit$upper[, 2],
    cuminc = unname(timepoints(cuminc(time, cause), at)$est[1, ]),
    gray = unname(test[c("stat", "df", "pv")]),
    concordance = concordance(Surv(last, cause == 1) ~ x, reverse = TRUE)$concordance,
    fine_gray = unname(crr(time, cause, x)$coef)
  )
}

jsonlite::write_json(
  list(
    versions = c(R.version.string, paste(c("cmprsk", "survival"), sapply(c("cmprsk", "survival"), function(name) format(packageVersion(name))))),
    cohorts = list(
      plain = cohort(1, 80, c(0.4, 0.4), 2, 1e-5),
      tied = cohort(2, 150, c(0.3, 0.5), 4, 0.5),
      rare = cohort(3, 70, c(0.04, 1), 3, 0.05),
      uncensored_end = cohort(4, 30, c(3, 3), 3, 0.02)
    )
  ),
  "competing.json", digits = 10, auto_unbox = TRUE, na = "null"
)
