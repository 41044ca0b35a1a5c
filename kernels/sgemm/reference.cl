// The matrix product at its plainest, a thread per element. Every configuration is checked against it.

__kernel void sgemm_reference(const int x, const int y, const int z, const __global float *a, const __global float *b,
                              __global float *c)
{
    const int at = get_global_id(0);
    if (at >= x * z)
        return;

    float sum = 0.0f;
    for (int k = 0; k < y; k++)
        sum += a[at / z * y + k] * b[k * z + at % z];
    c[at] = sum;
}
