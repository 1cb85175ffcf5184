# Writes rows.csv and model_matrix.tsv, the reference for the tests: Rscript model_matrix.R
# Each line of the reference is a formula, the column names, and the sum of each
# column weighted by the square root of the row number.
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
lines <- character()
for (text in unique(paste("y ~", formulas))) {
  m <- model.matrix(as.formula(text), d)
  if (ncol(m) %in% 1:60) {
    sums <- sprintf("%.10g", colSums(m * sqrt(1:n)))
    lines <- c(lines, paste(text, paste(colnames(m), collapse = " "), paste(sums, collapse = " "), sep = "\t"))
  }
}
writeLines(lines, "model_matrix.tsv")
