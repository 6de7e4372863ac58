"""Files in and out: readers, named data sets, model files and result folders."""
