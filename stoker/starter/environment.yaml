# The values of one deployment. Keep a file like this for each, such as staging and production.
parameters:
  workers: 2
  release: v1
