ifndef MORE
export MORE = -fopenmp $(MORE)
endif
