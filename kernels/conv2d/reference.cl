// The 7x7 convolution at its plainest, a thread per pixel. Every configuration is checked against it.

#define FILTER 7

__kernel void conv2d_reference(const int width, const int height, const int pitch, const __global float *input,
                               __constant float *weights, __global float *output)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;

    float sum = 0.0f;
    for (int filter_y = 0; filter_y < FILTER; filter_y++)
        for (int filter_x = 0; filter_x < FILTER; filter_x++)
            sum += weights[filter_y * FILTER + filter_x] * input[(size_t)(y + filter_y) * pitch + x + filter_x];
    output[(size_t)y * width + x] = sum;
}
