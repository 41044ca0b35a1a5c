#pragma once
#include <vector>

using Distances = std::vector<std::vector<int>>;

void shorten(Distances &distances);
