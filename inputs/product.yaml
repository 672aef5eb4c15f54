# The Gram matrix of a tall array, in two ways. To size it for a cluster before you queue it:
#   kerndeck check inputs/product.yaml --ranks 4096 'X.shape=[4000000, 50000]' small.memory_limit=2GiB
output: outputs/product.h5
steps:
  - {name: X, op: random, shape: [4000, 600]}
  - {name: gram, op: matmul, a: X, b: X, transpose_a: true, alpha: 2.5e-4}
  - name: small             # the same product, streamed through little memory
    op: matmul
    a: X
    b: X
    transpose_a: true
    alpha: 2.5e-4
    algorithm: cuboid
    kernel: portable
    memory_limit: 2MiB
    save: false
  - {name: agree, op: compare, reference: gram, value: small, max_relative_error: 1e-12}
