// Stands in for NVIDIA's header of this name.
#pragma once

#include <cooperative_groups.h>
#include <emu/group_folds.h>
