# The peers of bench/regressions.
#
#   Rscript peers.R export FOLDER                  writes the data sets
#   Rscript peers.R peer NAME FILE                 fits one row by its usual package
#   Rscript peers.R nuts NAME FILE PRIORS PROGRAM  fits it by the compiled regression.stan, under the priors in a CSV file of name and prior
#
# A fit prints CSV: each quantity's name, estimate and standard error, and last the CPU seconds of the fitting alone.
arguments <- commandArgs(TRUE)
if (arguments[1] == "export") {
  sets <- list(lme4 = c("sleepstudy", "cbpp", "Pastes", "toenail", "grouseticks", "InstEval"), glmmTMB = "Salamanders", MASS = c("housing", "mcycle"))
  save <- function(name, rows) write.csv(rows, file.path(arguments[2], paste0(name, ".csv")), row.names = FALSE)
  for (package in names(sets)) for (name in sets[[package]]) save(name, getExportedValue(package, name))
  save("lung", survival::lung)
  quit()
}
name <- arguments[2]
d <- read.csv(arguments[3], stringsAsFactors = TRUE)
if (!is.null(d$Sat)) d$Sat <- factor(d$Sat, c("Low", "Medium", "High"))
if (!is.null(d$mined)) d$mined <- as.numeric(d$mined == "yes")

cpu <- function() sum(proc.time()[-3], na.rm = TRUE)
seconds <- 0
timed <- function(fit) {
  start <- cpu()
  force(fit)
  seconds <<- cpu() - start
  fit
}
table_of <- function(estimate, covariance) cbind(estimate, sqrt(diag(as.matrix(covariance)))[names(estimate)])
mixed <- function(fit) { fit <- timed(fit); table_of(lme4::fixef(fit), vcov(fit)) }
inflated <- function(family) {
  fit <- timed(glmmTMB::glmmTMB(count ~ mined + (1 | site), d, family, ~1))
  table_of(glmmTMB::fixef(fit)$cond, vcov(fit)$cond)
}
survival_fit <- function(distribution) {
  fit <- timed(survival::survreg(survival::Surv(time, status) ~ age + sex, d, dist = distribution))
  table_of(coef(fit), vcov(fit))
}

peer <- function() {
  for (package in c("lme4", "MASS", "survival", "mgcv", if (startsWith(name, "Salamanders")) "glmmTMB")) loadNamespace(package)
  switch(name,
    "sleepstudy" = mixed(lme4::lmer(Reaction ~ Days + (Days | Subject), d)),
    "sleepstudy-uncorrelated" = mixed(lme4::lmer(Reaction ~ Days + (Days || Subject), d)),
    "cbpp" = mixed(lme4::glmer(cbind(incidence, size - incidence) ~ factor(period) + (1 | herd), d, binomial)),
    "Pastes" = mixed(lme4::lmer(strength ~ (1 | batch / cask), d)),
    "Salamanders-poisson" = inflated(poisson),
    "Salamanders-negative-binomial" = inflated(glmmTMB::nbinom2),
    "housing-ordinal" = {
      fit <- timed(MASS::polr(Sat ~ Infl + Type + Cont, d, Freq, Hess = TRUE))
      table_of(c(coef(fit), fit$zeta), vcov(fit))
    },
    "housing-categorical" = {
      fit <- timed(nnet::multinom(Sat ~ Infl + Type + Cont, d, Freq, Hess = TRUE, trace = FALSE))
      table_of(setNames(c(t(coef(fit))), rownames(vcov(fit))), vcov(fit))
    },
    "lung-weibull" = survival_fit("weibull"),
    "lung-lognormal" = survival_fit("lognormal"),
    "mcycle" = {
      times <- seq(5, 55, 5)
      curve <- predict(timed(mgcv::gam(accel ~ s(times), data = d, method = "REML")), data.frame(times), se.fit = TRUE)
      matrix(c(curve$fit, curve$se.fit), ncol = 2, dimnames = list(paste("times =", times)))
    },
    # The Laplace approximation is far off for these data, so this is by quadrature.
    "toenail" = mixed(lme4::glmer(outcome ~ treatment * time + (1 | patientID), d, binomial, nAGQ = 25)),
    "grouseticks" = mixed(lme4::glmer(TICKS ~ factor(YEAR) + cHEIGHT + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION), d, poisson)),
    "InstEval" = mixed(lme4::lmer(y ~ service + (1 | s) + (1 | d) + (1 | dept), d)))
}

nuts <- function() {
  model <- switch(name,
    "sleepstudy" = list(family = 1, terms = ~Days, y = d$Reaction, own = "sigma", sloped = "Subject", slope = "Days"),
    "Pastes" = list(family = 1, terms = ~1, y = d$strength, own = "sigma", groups = list(batch = d$batch, "batch:cask" = d$batch:d$cask)),
    "cbpp" = list(family = 2, terms = ~ factor(period), y = d$incidence, extra = d$size, groups = d["herd"]),
    "toenail" = list(family = 2, terms = ~ treatment * time, y = as.integer(d$outcome) - 1, groups = d["patientID"],
                     margin = c("treatmentterbinafine", "treatmentterbinafine:time")),
    "grouseticks" = list(family = 3, terms = ~ factor(YEAR) + cHEIGHT, y = d$TICKS, groups = d[c("BROOD", "INDEX", "LOCATION")]),
    "Salamanders-poisson" = list(family = 4, terms = ~mined, y = d$count, own = "zi", groups = d["site"]),
    "lung-weibull" = list(family = 5, terms = ~ age + sex, y = d$time, extra = d$status - 1, own = "shape"))
  given <- read.csv(arguments[4], check.names = FALSE)
  prior <- function(name, place) vapply(name, function(one) {
    as.numeric(strsplit(sub(".*[(](.*)[)]", "\\1", given$prior[given$name == one]), ",")[[1]])[place]
  }, 0)
  X <- model.matrix(model$terms, d)
  # The rows of anchor give the quantities that have the default priors: the intercept at the columns'
  # means, and a factor's effect with the numeric variable of its interaction at its mean in that level.
  anchor <- diag(ncol(X))
  dimnames(anchor) <- list(colnames(X), colnames(X))
  anchor[1, ] <- colMeans(X)
  if (!is.null(model$margin)) anchor[model$margin[1], model$margin[2]] <- coef(lm(X[, model$margin[2]] ~ X[, model$margin[1]]))[2]
  groups <- lapply(model$groups, function(labels) as.integer(factor(labels)))
  levels <- vapply(groups, max, 0)
  sds <- sprintf("sd(%s)", names(groups))
  sloped <- if (is.null(model$sloped)) integer() else as.integer(factor(d[[model$sloped]]))
  sloped_names <- if (length(sloped)) c(sprintf("sd(%s)", model$sloped), sprintf("sd(%s|%s)", model$slope, model$sloped),
                                        sprintf("cor((Intercept),%s|%s)", model$slope, model$sloped))
  data <- list(
    family = model$family, N = nrow(X), P = ncol(X), X = X, to_beta = solve(anchor), y = model$y, count = round(model$y),
    extra = if (is.null(model$extra)) rep(1, nrow(X)) else model$extra,
    location = as.array(prior(colnames(X), 1)), scale = as.array(prior(colnames(X), 2)),
    own_prior = c(prior(model$own, 1), if (model$family == 5) prior(model$own, 2), 0, 0)[1:2],
    G = length(groups), L = sum(levels), owner = as.array(rep(seq_along(groups), levels)), rate = as.array(prior(sds, 1)),
    index = matrix(as.integer(unlist(Map("+", groups, cumsum(levels) - levels))), length(groups), nrow(X), byrow = TRUE),
    S = max(0, sloped), sloped = as.array(sloped), slope = as.array(if (length(sloped)) d[[model$slope]] else numeric()),
    sloped_rate = c(prior(sloped_names[1:2], 1), 1, 1)[1:2])
  for (vector in c("y", "count", "extra", "own_prior", "sloped_rate")) data[[vector]] <- as.array(data[[vector]])
  input <- tempfile(fileext = ".json")
  jsonlite::write_json(lapply(data, unname), input, auto_unbox = TRUE, digits = NA)
  outputs <- replicate(4, tempfile(fileext = ".csv"))
  timed(for (chain in seq_along(outputs)) {
    stopifnot(system2(arguments[5], stdout = FALSE, c(
      "sample num_samples=3000 adapt delta=0.9 init=0.5 random seed=1", paste0(c("id=", "data file=", "output file="), c(chain, input, outputs[chain])))) == 0)
  })
  draws <- do.call(rbind, lapply(outputs, function(output) {
    all <- read.csv(output, comment.char = "#")
    as.matrix(all[startsWith(names(all), "reported.")])
  }))
  colnames(draws) <- c(colnames(X), model$own, sds, sloped_names)
  cbind(colMeans(draws), apply(draws, 2, sd))
}

invisible(capture.output(result <- if (arguments[1] == "peer") peer() else nuts()))
write.table(rbind(result, seconds = c(seconds, 0)), sep = ",", col.names = FALSE)
