# Writes rows.csv, model_matrix.tsv and beyond.tsv, the references for the tests: Rscript model_matrix.R
# Each line of the reference is a formula, the column names, and the sum of each
# column weighted by the square root of the row number.
library(splines)
set.seed(1)
n <- 24
d <- data.frame(y = round(rnorm(n), 2), x = round(runif(n, 1, 9), 2), z = round(rnorm(n), 2),
                a = sample(c("low", "mid", "high"), n, TRUE), b = sample(c("u", "v"), n, TRUE),
                c = sample(c("p", "q", "r"), n, TRUE), k = sample(c(2, 10, 1), n, TRUE))
write.csv(d, "rows.csv", row.names = FALSE)

random_terms <- function(depth) {
  if (depth == 0) return(sample(c("x", "z", "a", "b", "c", "log(x)", "factor(k)"), 1))
  side <- function() {
    text <- random_terms(sample(depth, 1) - 1)
    if (runif(1) < 0.5 && grepl(" ", text)) paste0("(", text, ")") else text
  }
  paste(side(), sample(c("+", "+", "*", ":", ":", "-"), 1), side())
}
formulas <- c(
  ".", ". - x", ". - 1", "1", "0 + x", "x - 1", "-1 + a", "a + 0", "a + -1", "0 + x + 1", "x - 0", "x - (z - 1)",
  "a:b", "0 + a:b", "a * b", "a + a:b", "b:a + a", "x:a", "x + x:a", "a + x:a", "0 + x + a + b", "0 + x:a + b",
  "a * b * c", "a * b * c - a:b:c", "(a + b):c", "(x + z) * (a + b)", "a:x + a:b", "x:x", "x + x", "z:x + x",
  "log(x) * a", "factor(k)", ". * b", ".:.", "x + offset(z)",
  paste0(replicate(120, random_terms(3)), sample(c("", "", " - 1"), 120, TRUE)))
more_terms <- function(depth) {
  if (depth == 0) return(sample(c("x", "a", "b", "c", "poly(z, 2)", "I(z > 0)", "ns(x, 2)"), 1))
  side <- function() paste0("(", more_terms(sample(depth, 1) - 1), ")", sample(c("", "", "^2"), 1))
  paste(side(), sample(c("+", "+", "*", ":", "/", "/", "%in%"), 1), side())
}
formulas <- c(formulas,
  "a/b", "a/x", "a/b/c", "(a + b)/c", "a * b/c", "b %in% a", "a + b %in% a", "(a + b + x)^2", "(a + b + c + x)^3", ".^2", "x^2",
  "I(x^2) + I(x*z) + I(x/2) + I(-x^2 + 1e3) + I((x - 1)/(z + 9)) + I(2^-z) + I(x**0.50) + I(x * 100000)",
  "sqrt(x) + exp(z) + log1p(x) + log(x + 1) + log2(x) + log10(x) + abs(z) + sin(2*pi*x) + cos(x)",
  "scale(x) * a + I(scale(z)^2) + scale(log(x))", "poly(x, 3)", "poly(x, 1)", "poly(log(x), degree = 2):b", "poly(z, 3, raw = TRUE)",
  "ns(x)", "ns(x, 2)", "ns(x, 3)", "ns(x, df = 6) * b", "ns(z, knots = c(0.5, -0.5))", "ns(x, knots = 4)",
  "I(x > 4)", "0 + I(x > 4 & z <= 0)", "x:I(a == 'mid')", "I(a != \"low\" | k == 2)",
  "relevel(factor(a), ref = 'mid')", "factor(a, levels = c('low', 'mid', 'high'))", "factor(k, c(10, 1, 2))", "as.factor(k)",
  paste0(replicate(60, more_terms(2)), sample(c("", "", " - 1"), 60, TRUE)),
  "scale(x, scale = FALSE) + scale(z, center = F) + scale(k, center = TRUE, scale = FALSE)", "x + pmax(x - 4, 0) + pmin(x, z):b",
  "log(x, 2) + log(k, base = 10) + as.numeric(a == 'mid')", "I(x - mean(x)) * b + I((z - median(z))/sd(z, na.rm = TRUE))",
  "I((x - min(x))/(max(x) - min(x))) + I((z - mean(z))^2)")
lines <- character()
for (text in unique(paste("y ~", formulas))) {
  m <- model.matrix(as.formula(text), d)
  if (ncol(m) %in% 1:60) {
    sums <- sprintf("%.10g", colSums(m * sqrt(1:n)))
    lines <- c(lines, paste(text, paste(colnames(m), collapse = ";"), paste(sums, collapse = " "), sep = "\t"))
  }
}
writeLines(lines, "model_matrix.tsv")

# Rows outside the fitted range: a formula, and its columns by rows. For the smooth, the fit of y at a fixed penalty of 0.
beyond <- data.frame(x = c(-20, 0.5, 5, 30))
show <- function(text, values) paste(text, paste(sprintf("%.10g", values), collapse = " "), sep = "\t")
lines <- sapply(c("y ~ scale(x)", "y ~ poly(x, 4)", "y ~ ns(x, 4)"), function(text) {
  show(text, t(model.matrix(delete.response(terms(lm(as.formula(text), d))), beyond)[, -1]))
})
lines <- c(lines, show("y ~ I((x - mean(x))/sd(x))", (beyond$x - mean(d$x))/sd(d$x)))
writeLines(c(lines, show("y ~ s(x, k = 6)", predict(mgcv::gam(y ~ s(x, k = 6, fx = TRUE), data = d), beyond))), "beyond.tsv")
