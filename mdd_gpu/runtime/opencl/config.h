// The namespace of the runtime. Its inner name lets libraries for several platforms and versions share a program.
#pragma once

#define MDD_BEGIN_NAMESPACE namespace mdd { inline namespace opencl_0_1_0 {
#define MDD_END_NAMESPACE } }
