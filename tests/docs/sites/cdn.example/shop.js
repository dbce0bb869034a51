console.log("The shop is ready.");
