"""The study around the algorithms: parameters, evaluation, cache, statistics, plots and reports."""
