data {
  int<lower=2> N;
  vector[N] y;
}
parameters {
  real<lower=0> sigma, tau;
  real first;
  vector[N - 1] steps;
}
transformed parameters {
  vector[N] level = cumulative_sum(append_row(first, tau * steps));
}
model {
  sigma ~ exponential(1.0 / 200);
  tau ~ exponential(1.0 / 100);
  first ~ normal(1000, 500);
  steps ~ std_normal();
  y ~ normal(level, sigma);
}
