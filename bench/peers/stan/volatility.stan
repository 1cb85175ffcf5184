data {
  int<lower=2> N;
  vector[N] y;
}
transformed data {
  vector[N] half_square = square(y) / 2;
}
parameters {
  real mu;
  real<lower=-1, upper=1> phi;
  real<lower=0> sigma;
  vector[N] h;
}
model {
  mu ~ cauchy(0, 10);
  sigma ~ cauchy(0, 5);
  h[1] ~ normal(mu, sigma / sqrt(1 - square(phi)));
  h[2:N] ~ normal(mu * (1 - phi) + phi * h[1:N - 1], sigma);
  // y ~ normal(0, exp(h / 2)), without its logarithms.
  target += -sum(h) / 2 - dot_product(half_square, exp(-h));
}
