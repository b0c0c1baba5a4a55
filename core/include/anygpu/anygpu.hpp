#pragma once

#include "anygpu/arithmetic.hpp"
#include "anygpu/device.hpp"
#include "anygpu/dnn.hpp"
#include "anygpu/error.hpp"
#include "anygpu/graph.hpp"
#include "anygpu/layers.hpp"
#include "anygpu/ops.hpp"
#include "anygpu/profile.hpp"
#include "anygpu/session.hpp"
#include "anygpu/tensor.hpp"
