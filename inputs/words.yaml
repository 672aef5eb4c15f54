# The words of a text, here a page of this manual. On your own: text.file=novel.txt
output: outputs/words.h5
steps:
  - {name: text, op: words, file: inputs/README.md, min_count: 2}
  - {name: spectrum, op: mapreduce, key: text.counts}  # how many words occur so many times
