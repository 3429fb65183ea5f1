#pragma once
#include "guarded.inc"
once __LINE__
