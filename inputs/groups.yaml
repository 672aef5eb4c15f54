# Groups of 12 noisy items around 4 centres. Logistic LDA learns from the labels of the first 100 groups.
variables: {n: 3600}
output: outputs/groups.h5
steps:
  - {name: centres, op: random, shape: [4, 8], seed: 1}
  - {name: noise, op: random, shape: [$n, 8], seed: 2}
  - {name: group, op: compute, formula: arange(n) // 12}
  - {name: X, op: compute, formula: "centres[group % 4] + 2 * noise", save: false}
  - {name: fit, op: logistic_lda, features: X, groups: group, topics: 4, labels: group % 4, train: group < 100}
  - {name: alone, op: predict, model: fit.model, features: X}  # each item without its group
  - {name: right_alone, op: compute, formula: "mean(argmax(alone, axis=1) == group % 4)"}
  - {name: right, op: compute, formula: "mean(argmax(fit, axis=1) == group % 4)", expect: value > right_alone}
