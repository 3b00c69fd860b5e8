// Self-recursion and mutual recursion, which need forward declarations in PTX.
#include "prelude.h"

struct Node {
  const Node *left, *right;
  int value;
};

__device__ __noinline__ int subtract_children(const Node *node);

__device__ __noinline__ int add_children(const Node *node) {
  return node ? node->value + subtract_children(node->left) * subtract_children(node->right) : 1;
}

__device__ __noinline__ int subtract_children(const Node *node) {
  return node ? node->value - add_children(node->left) * add_children(node->right) : 1;
}

__device__ __noinline__ int height(const Node *node) {
  if (!node) return 0;
  int left = height(node->left), right = height(node->right);
  return 1 + (left > right ? left : right);
}

extern "C" __global__ void score_trees(const Node *roots, int *scores) {
  int i = GLOBAL_X;
  scores[i] = add_children(roots + i) * height(roots + i);
}
