-- Arithmetic and array access in the virtual machine: the Mandelbrot set, then a knapsack.
local function escape_time(real, imaginary)
  local x, y = 0.0, 0.0
  for step = 1, 100 do
    x, y = x * x - y * y + real, 2.0 * x * y + imaginary
    if x * x + y * y > 4.0 then return step end
  end
  return 0
end

local checksum = 0
for row = 0, 159 do
  for column = 0, 239 do
    checksum = checksum * 31 + escape_time(column / 80 - 2, row / 80 - 1)
  end
end

local capacity, best = 10000, {}
for room = 0, capacity do best[room] = 0 end
for item = 1, 150 do
  local weight, value = 20 + item * 37 % 311, 1 + item * 101 % 499
  for room = capacity, weight, -1 do
    local with_item = best[room - weight] + value
    if with_item > best[room] then best[room] = with_item end
  end
end
for room = 0, capacity do checksum = checksum * 31 + best[room] end

print(string.format("checksum %016x", checksum))
