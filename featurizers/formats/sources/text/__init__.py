"""The formats that are text: delimited files, JSON, ARFF and LIBSVM."""
