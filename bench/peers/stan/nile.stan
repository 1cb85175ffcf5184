data {
  int<lower=2> N;
  vector[N] y;
}
parameters {
  real<lower=0> sigma, tau;
  vector[N] level;
}
model {
  sigma ~ exponential(1.0 / 200);
  tau ~ exponential(1.0 / 100);
  level[1] ~ normal(1000, 500);
  level[2:N] ~ normal(level[1:N - 1], tau);
  y ~ normal(level, sigma);
}
