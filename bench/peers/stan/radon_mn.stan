data {
  int<lower=1> N, J;
  array[N] int county_idx;
  vector[N] log_uppm, floor_measure, log_radon;
}
transformed data {
  matrix[N, 2] X = append_col(log_uppm, floor_measure);
}
parameters {
  real mu_alpha;
  real<lower=0> sigma_alpha;
  vector[J] alpha;
  vector[2] beta;
  real<lower=0> sigma_y;
}
model {
  mu_alpha ~ normal(0, 10);
  beta ~ normal(0, 10);
  sigma_alpha ~ std_normal();
  sigma_y ~ std_normal();
  alpha ~ normal(mu_alpha, sigma_alpha);
  log_radon ~ normal_id_glm(X, alpha[county_idx], beta, sigma_y);
}
