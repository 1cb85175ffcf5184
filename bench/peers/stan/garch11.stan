data {
  int<lower=0> T;
  vector[T] y;
  real<lower=0> sigma1;
}
parameters {
  real mu;
  real<lower=0> alpha0;
  real<lower=0, upper=1> alpha1;
  real<lower=0, upper=1 - alpha1> beta1;
}
model {
  // Only the carried variance has to be a loop.
  vector[T - 1] shock = alpha0 + alpha1 * square(y[1:(T - 1)] - mu);
  vector[T] s2;
  s2[1] = square(sigma1);
  for (t in 2:T) {
    s2[t] = fma(beta1, s2[t - 1], shock[t - 1]);
  }
  y ~ normal(mu, sqrt(s2));
}
