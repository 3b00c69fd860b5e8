// Loads a scene as a renderer would: a pool of threads compiles each object's shader.
// It knows nothing of ptxstress.
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "compiler.h"

namespace fs = std::filesystem;

namespace {

struct Object {
  std::string name;
  fs::path shader;
};

std::string read_file(const fs::path &path) {
  std::ifstream file(path, std::ios::binary);
  std::ostringstream content;
  if (!(content << file.rdbuf()))
    throw std::runtime_error(path.string() + ": cannot be read");
  return content.str();
}

// Each line holds an object's name and the path of its shader, from the scene's folder.
std::vector<Object> read_scene(const fs::path &path) {
  std::istringstream lines(read_file(path));
  std::vector<Object> scene;
  for (std::string name, shader; lines >> name >> shader;)
    scene.push_back({name, path.parent_path() / shader});
  return scene;
}

void load(const Object &object, const fs::path &folder) {
  const std::string ptx = compile_shader(read_file(object.shader));
  const fs::path path = folder / (object.name + ".ptx");
  if (!(std::ofstream(path) << ptx << std::flush))
    throw std::runtime_error(path.string() + ": cannot be written");
}

void load_in_parallel(const std::vector<Object> &scene, const fs::path &folder, int threads) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index; (index = next++) < scene.size();)
      load(scene[index], folder);
  };
  std::vector<std::future<void>> pool;
  for (int thread = 0; thread < threads; ++thread)
    pool.push_back(std::async(std::launch::async, work));
  for (std::future<void> &thread : pool)
    thread.get();  // throws what the thread threw
}

}  // namespace

int main(int count, char **values) {
  const std::vector<std::string> words(values, values + count);
  if (count != 6 || words[1] != "-j" || std::atoi(values[2]) < 1 || words[3] != "--dump-ptx") {
    std::cerr << "usage: renderer -j THREADS --dump-ptx FOLDER SCENE\n";
    return 2;
  }
  try {
    const std::vector<Object> scene = read_scene(words[5]);
    fs::create_directories(words[4]);
    set_up_compiler();
    load_in_parallel(scene, words[4], std::atoi(values[2]));
  } catch (const std::exception &error) {
    std::cerr << "renderer: " << error.what() << '\n';
    return 1;
  }
}
