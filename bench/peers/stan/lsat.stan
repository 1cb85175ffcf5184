data {
  int<lower=1> N, R, T;
  array[R] int culm;
  array[R, T] int response;
}
transformed data {
  array[T, N] int answers;
  for (r in 1:R) {
    for (person in (r == 1 ? 1 : culm[r - 1] + 1):culm[r]) {
      answers[:, person] = response[r];
    }
  }
}
parameters {
  vector[T] alpha;
  vector[N] theta;
  real<lower=0> beta;
}
model {
  vector[N] ability = beta * theta;
  alpha ~ normal(0, 100);
  theta ~ std_normal();
  beta ~ normal(0, 100);
  for (item in 1:T) {
    answers[item] ~ bernoulli_logit(ability - alpha[item]);
  }
}
