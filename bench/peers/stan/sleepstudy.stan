data {
  int<lower=1> N;
  vector[N] y, x;
  array[N] int g;
}
transformed data {
  int J = max(g);
  matrix[N, 2] X = append_col(rep_vector(1, N), x);
}
parameters {
  real<lower=0> sigma, sigma_0, sigma_1;
  vector[2] beta;
  cholesky_factor_corr[2] L;
  vector[J] z0, z1;
}
transformed parameters {
  real rho = L[2, 1];
  vector[J] u0 = sigma_0 * z0;
  vector[J] u1 = sigma_1 * rho * z0 + sigma_1 * L[2, 2] * z1;
}
model {
  [sigma, sigma_0, sigma_1] ~ exponential(1.0 / 50);
  beta ~ normal(0, 500);
  L ~ lkj_corr_cholesky(1);
  z0 ~ std_normal();
  z1 ~ std_normal();
  y ~ normal_id_glm(X, u0[g] + u1[g] .* x, beta, sigma);
}
