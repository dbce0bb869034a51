from django.db import models


class Author(models.Model):
    name = models.CharField(max_length=80)

    def __str__(self):
        return self.name


class Book(models.Model):
    title = models.CharField(max_length=80)
    author = models.ForeignKey(Author, models.CASCADE)
    shelf = models.CharField(max_length=20, choices={"fiction": "Fiction", "nature": "Nature"})
    summary = models.TextField()
    remarks = models.TextField(blank=True, help_text="Only the librarians read these remarks.")

    def __str__(self):
        return self.title


class Copy(models.Model):
    book = models.ForeignKey(Book, models.CASCADE)
    barcode = models.CharField(max_length=20, help_text="Printed inside the back cover.")

    def __str__(self):
        return self.barcode
