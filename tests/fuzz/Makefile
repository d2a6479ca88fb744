# Apart from the CMake build, because it needs clang and instruments only the parsers.
# scripts/fuzz runs it from the project's root.
libraries := fmt libpng libzip yaml-cpp
sources := tests/fuzz/targets.cpp $(addprefix core/base/,cache.cpp encoding.cpp error.cpp host_tensor.cpp text.cpp threads.cpp) \
           $(wildcard core/io/*.cpp core/io/*/*.cpp core/pipeline/*.cpp core/pipeline/*/*.cpp)
objects := $(sources:%.cpp=build-fuzz/%.o)
flags := -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

build-fuzz/fuzz: $(objects)
	$(CXX) $(flags) $^ $(shell pkg-config --libs $(libraries)) -lgif -o $@

build-fuzz/%.o: %.cpp
	mkdir -p $(@D)
	$(CXX) $(flags) -D_GLIBCXX_ASSERTIONS -MMD -Icore -Icore/sdk/include -c $< -o $@

-include $(objects:.o=.d)
