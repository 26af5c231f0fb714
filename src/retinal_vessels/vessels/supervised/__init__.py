"""Gabor features with a GMM or an SVM, after Osareh and Shadgar."""
