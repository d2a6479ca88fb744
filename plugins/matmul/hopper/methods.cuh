// The tensor-core kernel with every Method that it takes.
#pragma once

#include "hopper/doubles.cuh"
#include "hopper/kernel.cuh"
#include "hopper/one_product.cuh"
#include "hopper/tf32.cuh"
#include "hopper/three_products.cuh"
