data {
  int<lower=1> N, J;
  array[N] int county_idx;
  vector[N] floor_measure, log_radon;
}
parameters {
  real<lower=0> sigma_alpha;
  real mu_alpha;
  vector[J] z_alpha;
  real<lower=0> sigma_beta;
  real mu_beta;
  vector[J] z_beta;
  real<lower=0> sigma_y;
}
transformed parameters {
  vector[J] alpha = mu_alpha + sigma_alpha * z_alpha;
  vector[J] beta = mu_beta + sigma_beta * z_beta;
}
model {
  [sigma_alpha, sigma_beta, sigma_y] ~ std_normal();
  [mu_alpha, mu_beta] ~ normal(0, 10);
  z_alpha ~ std_normal();
  z_beta ~ std_normal();
  log_radon ~ normal(alpha[county_idx] + beta[county_idx] .* floor_measure, sigma_y);
}
