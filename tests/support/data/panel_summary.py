"""What the panel's summary must not say."""

import re

METHOD_NAMES = re.compile(
    r"\b(COMET|RAND|IPRAS|[SI]-CVI|CVR|Kendall|Wilcoxon|McNemar|Wilson|Schulze|Condorcet|Borda|Cooke|Bayesian"
    r"|Aiken|kappa|(inter)?quartiles?|binomial|standard deviation|(linear|logarithmic) pool|pool mass|p [=<])"
)
