a: {file: 1}
b: from a file
