// The regressions that peers.R samples, under boostvi's default priors.
data {
  int family;  // 1 Gaussian, 2 binomial, 3 Poisson, 4 zero-inflated Poisson, 5 Weibull
  int N;
  int P;
  matrix[N, P] X;
  matrix[P, P] to_beta;  // from the quantities that have the priors
  vector[N] y;
  array[N] int count;  // y again
  array[N] int extra;  // the trials, or 1 for an event
  vector[P] location;
  vector[P] scale;
  vector[2] own_prior;
  // Groups of intercepts, with their levels end to end.
  int G;
  int L;
  array[L] int owner;
  array[G, N] int index;
  vector[G] rate;
  // The S levels of a group with a correlated slope, whose priors apply at the slope's mean.
  int S;
  array[S > 0 ? N : 0] int sloped;
  vector[S > 0 ? N : 0] slope;
  vector[2] sloped_rate;
}
transformed data {
  int has_scale = family == 1 || family == 5;
  int has_zi = family == 4;
  int has_slope = S > 0;
  real centre = has_slope ? mean(slope) : 0;
}
parameters {
  vector<offset=location, multiplier=scale / 10>[P] anchored;
  vector<lower=0>[has_scale] own;
  vector<lower=0, upper=1>[has_zi] zi;
  vector<lower=0>[G] group_sd;
  vector[L] z;
  vector<lower=0>[2 * has_slope] tau;
  vector<lower=-1, upper=1>[has_slope] rho;  // uniform, which is LKJ(1)
  matrix[S, 2] w;
}
model {
  vector[N] eta = X * (to_beta * anchored);
  vector[L] u = z .* group_sd[owner];
  for (g in 1:G) eta += u[index[g]];
  if (has_slope) {
    vector[S] slopes = tau[2] * (rho[1] * w[:, 1] + sqrt(1 - square(rho[1])) * w[:, 2]);
    eta += tau[1] * w[sloped, 1] + slopes[sloped] .* (slope - centre);
    tau ~ exponential(sloped_rate);
    to_vector(w) ~ std_normal();
  }
  anchored ~ normal(location, scale);
  group_sd ~ exponential(rate);
  z ~ std_normal();
  if (family == 1) {
    own ~ exponential(own_prior[1]);
    y ~ normal(eta, own[1]);
  } else if (family == 2) {
    count ~ binomial_logit(extra, eta);
  } else if (family == 3) {
    count ~ poisson_log(eta);
  } else if (family == 4) {
    for (n in 1:N) {
      target += count[n] == 0 ? log_mix(zi[1], 0, -exp(eta[n])) : log1m(zi[1]) + poisson_log_lpmf(count[n] | eta[n]);
    }
  } else {
    vector[N] log_hazard = own[1] * (log(y) - eta);
    own ~ lognormal(own_prior[1], own_prior[2]);
    target += dot_product(to_vector(extra), log(own[1]) + log_hazard) - sum(exp(log_hazard));
  }
}
generated quantities {
  vector[P + has_scale + has_zi + G + 3 * has_slope] reported;
  {
    vector[3] at_zero = rep_vector(0, 3);
    if (has_slope) {
      real covariance = rho[1] * tau[1] * tau[2] - centre * square(tau[2]);
      real intercept_sd = sqrt(square(tau[1]) - 2 * centre * rho[1] * tau[1] * tau[2] + square(centre * tau[2]));
      at_zero = [intercept_sd, tau[2], covariance / (intercept_sd * tau[2])]';
    }
    reported = append_row(append_row(append_row(to_beta * anchored, own), append_row(zi, group_sd)), head(at_zero, 3 * has_slope));
  }
}
