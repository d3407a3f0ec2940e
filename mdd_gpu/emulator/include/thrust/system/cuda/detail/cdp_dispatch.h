// NVIDIA's header of this name is for launches from device code, which the emulator does not have.
#pragma once
