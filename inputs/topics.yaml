# From a text with a document a line to its topics. On your own: text.file=abstracts.txt found.topics=20
output: outputs/topics.h5
steps:
  - {name: text, op: words, file: inputs/data/notes.txt, ignore: inputs/data/common_words.txt, min_count: 2}
  - {name: found, op: lda, corpus: text, topics: 3, alpha: 0.3, sweeps: 1000, vocabulary: text.vocabulary}
