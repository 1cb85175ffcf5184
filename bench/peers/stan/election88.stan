data {
  int<lower=1> N, n_age, n_edu, n_age_edu, n_state, n_region_full;
  array[N] int age, edu, age_edu, state, region_full, y;
  vector[N] black, female, v_prev_full;
}
transformed data {
  matrix[N, 5] X = [rep_row_vector(1, N), black', female', v_prev_full', (female .* black)']';
}
parameters {
  vector[5] beta;
  real<lower=0, upper=100> sigma_a;
  vector[n_age] a;
  real<lower=0, upper=100> sigma_b;
  vector[n_edu] b;
  real<lower=0, upper=100> sigma_c;
  vector[n_age_edu] c;
  real<lower=0, upper=100> sigma_d;
  vector[n_state] d;
  real<lower=0, upper=100> sigma_e;
  vector[n_region_full] e;
}
model {
  beta ~ normal(0, 100);
  a ~ normal(0, sigma_a);
  b ~ normal(0, sigma_b);
  c ~ normal(0, sigma_c);
  d ~ normal(0, sigma_d);
  e ~ normal(0, sigma_e);
  y ~ bernoulli_logit_glm(X, a[age] + b[edu] + c[age_edu] + d[state] + e[region_full], beta);
}
