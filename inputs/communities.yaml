# Four chains of nodes, with a few links between them. One node in 49 has a label, and the features say little.
variables: {n: 1200}
output: outputs/communities.h5
steps:
  - {name: chain, op: compute, formula: arange(n) % 4}
  - {name: chance, op: random, shape: [$n, $n]}
  - name: links
    op: compute
    formula: |
      apart = abs(arange(n)[:, None] - arange(n))
      sparse((chance > 0.999) | ((apart % 4 == 0) & (apart < 40) & (chance > 0.4)))
  - {name: centres, op: random, shape: [4, 12], seed: 1}
  - {name: noise, op: random, shape: [$n, 12], seed: 2}
  - {name: X, op: compute, formula: "centres[chain] + 3 * noise", save: false}
  - {name: known, op: compute, formula: arange(n) % 49 == 0}
  - {name: alone, op: mlp, features: X, labels: chain, train: known, hidden: [16]}
  - {name: linked, op: gnn, graph: links, features: X, labels: chain, train: known}
  - {name: right_alone, op: compute, formula: "mean(argmax(alone, axis=1) == chain)"}
  - {name: right, op: compute, formula: "mean(argmax(linked, axis=1) == chain)", expect: value > right_alone}
