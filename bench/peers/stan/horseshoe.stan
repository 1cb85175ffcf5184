data {
  int<lower=1> N, K;
  matrix[N, K] X;
  vector[N] y;
}
parameters {
  real alpha;
  real<lower=0> sigma, tau, c2;
  vector<lower=0>[K] lambda;
  vector[K] z;
}
transformed parameters {
  vector[K] beta = z .* inv_sqrt(inv_square(tau * lambda) + 1 / c2);
}
model {
  alpha ~ normal(0, 5);
  sigma ~ exponential(1);
  tau ~ cauchy(0, 0.5 / sqrt(N) * sigma);
  c2 ~ inv_gamma(2, 8);
  lambda ~ cauchy(0, 1);
  z ~ std_normal();
  y ~ normal_id_glm(X, alpha, beta, sigma);
}
