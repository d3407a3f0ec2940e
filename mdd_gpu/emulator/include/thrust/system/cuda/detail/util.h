// Stands in for NVIDIA's header of this name, which every use of Thrust's CUDA system includes.
//
// Under a plain C++ compiler that system has its containers, policies and copies to and from the host, and no algorithm.
// emu/thrust gives it the few from which Thrust's generic code builds all the others. They are found by their arguments.
#pragma once
#pragma GCC system_header

#include "../../../../emu/thrust/streams.h"

#include "../../../../emu/thrust/launch.h"

#include "../../../../emu/thrust/elementwise.h"
#include "../../../../emu/thrust/references.h"
#include "../../../../emu/thrust/serial.h"
#include "../../../../emu/thrust/sort.h"
