# PageRank of an edge list, whose ids may have gaps. On your own: web.file=edges.txt
output: outputs/pagerank.h5
steps:
  - {name: web, op: read, file: inputs/data/links.txt, format: edges}
  - {name: rank, op: vertex, graph: web, program: pagerank, expect: abs(sum(result) - 1) < 1e-9}
  - {name: best, op: compute, formula: "web.ids[argmax(rank)]"}
