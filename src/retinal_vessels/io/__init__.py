"""Files in and out: photographs, labels, data sets, models and results."""
