from unspoof.cli import main

main()
