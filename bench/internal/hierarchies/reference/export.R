# Writes nile.json, sleepstudy.json and UScrime.csv into the working directory. It needs lme4 and MASS.
write_vectors <- function(file, ...) {
  vectors <- vapply(list(...), paste, "", collapse = ",")
  writeLines(paste0("{", paste0('"', names(vectors), '":[', vectors, "]", collapse = ","), "}"), file)
}
write_vectors("nile.json", y = datasets::Nile)
with(lme4::sleepstudy, write_vectors("sleepstudy.json", y = Reaction, x = Days, g = as.integer(Subject)))
write.csv(MASS::UScrime, "UScrime.csv", row.names = FALSE)
