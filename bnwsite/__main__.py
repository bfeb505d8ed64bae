from bnwsite.cli import main

main()
